"""The Thinc shim and layer around a torch module."""
