{% extends 'trials.pyx' %}
