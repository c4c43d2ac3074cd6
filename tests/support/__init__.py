"""What the Python tests and the benchmark share: a real broker, Kafka clients and flatmill processes."""
