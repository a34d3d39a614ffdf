"""What small networks see in a mask or a picture: where curves run, also where they are broken or faint."""
