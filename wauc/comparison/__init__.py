"""Candidates and their trials, and the choices that are made from the trials' records."""
