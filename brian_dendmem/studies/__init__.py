"""What the analyses say about particular tasks and papers."""
