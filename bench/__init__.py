"""Decant beside llama.cpp."""
