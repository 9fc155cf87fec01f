"""Where the lines come from: files through their rotations, and pipes."""
