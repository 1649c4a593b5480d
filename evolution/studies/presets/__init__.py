"""The studies' presets, one TOML file each."""
