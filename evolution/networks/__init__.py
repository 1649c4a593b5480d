"""The networks that genomes encode."""
