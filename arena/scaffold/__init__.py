"""The templates from which `arena plugin new` writes a plugin."""
