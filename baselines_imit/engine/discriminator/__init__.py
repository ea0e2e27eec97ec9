"""What every discriminator is made of: its inputs, particles and optimiser, the data it draws, and its file."""
