def classic_control():
    return dict(network="mlp", batch_size=1000, max_kl=0.02)
