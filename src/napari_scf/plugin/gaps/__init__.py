"""The Close gaps dock: propose bridges, review them, paint the ones that are kept, and measure."""
