"""UTR. docs/utr.md maps its equations to these modules."""
