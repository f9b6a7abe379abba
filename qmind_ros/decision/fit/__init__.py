"""How the policy is learned from held-out beliefs."""
