description: A ring for the target and one for the distractor
preset: preallocate
leak: 0          # the share of a stimulus that passes a closed gate
gain: 1          # on the stimulus and the dendrites' output
