"""What a file of new rows holds: its class shares, and how far it has drifted from training."""
