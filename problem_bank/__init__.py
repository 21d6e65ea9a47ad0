"""The problem bank: one TOML file for each entry."""
