description: A ring for each stimulus; the context picks the one to read
preset: ordinal
leak: 0          # the share of a stimulus that passes a closed gate
gain: 1          # on the stimulus and the dendrites' output
