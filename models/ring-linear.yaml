description: The ring of Figs. 4F,G and 6, with weights designed for a linear memory (Eq. 51)
preset: ring
weights: {kind: linear, slope: 0.5, threshold: 1.2, width: 10, max_distance: 9}
