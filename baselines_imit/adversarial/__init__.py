"""Adversarial imitation: the trainer, the discriminator, SVGD and the reward forms."""
