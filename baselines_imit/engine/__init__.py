"""What all learners share: the loop, the collector, advantages and the trust-region step."""
