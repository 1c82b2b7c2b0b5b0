"""The migration of older manifests: all that the product knows about them."""
