"""What every layer shares. Import from the modules, so that each pays only for what it uses."""
