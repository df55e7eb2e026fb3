"""Terms and a frame to matrices and level codes, with the state that codes new data alike."""
