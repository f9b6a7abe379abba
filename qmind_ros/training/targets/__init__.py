"""Learning which target a person wants: from simulated people, and then from a user's bags."""
