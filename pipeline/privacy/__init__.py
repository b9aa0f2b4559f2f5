"""Keep people's names and contact details out of what is shared. docs/publishing.md gives the rules."""

from replytree.keys import Key
from replytree.pipeline.privacy.pseudonyms import mask_contacts, pseudonymise, rekey_posts

__all__ = ["Key", "mask_contacts", "pseudonymise", "rekey_posts"]
