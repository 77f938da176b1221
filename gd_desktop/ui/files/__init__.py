"""Opening, saving and recovering a window's documents."""
