"""What a log of past decisions says about a policy that did not make them."""
