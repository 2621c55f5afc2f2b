"""The core and a model as C99. docs/c.md is the manual."""
