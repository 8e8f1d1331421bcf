"""The stores that come with factmill."""
