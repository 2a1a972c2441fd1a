"""Making models, and asking llama.cpp about them: for the demo, the tests and the benchmark."""
