"""Making the images that Phase II shows."""
