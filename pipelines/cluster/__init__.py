"""Starts or joins Ray, and moves files and heavy steps between its nodes."""
