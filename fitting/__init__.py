"""The scripts that make every fitted number in the package."""
