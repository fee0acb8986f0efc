description: One ring; the second stimulus is shut out, or erases the first
preset: overwrite
leak: 0          # the share of a stimulus that passes a closed gate
gain: 1          # on the stimulus and the dendrites' output
erase: 6         # inhibition while the second stimulus is written
