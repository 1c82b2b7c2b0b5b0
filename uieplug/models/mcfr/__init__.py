"""MCFR-Net. docs/mcfr.md maps its equations to these modules."""
