"""Keep people's names and contact details out of what is shared. docs/publishing.md gives the rules."""

from replytree.pipeline.privacy.pseudonyms import mask_contacts, pseudonymise, rekey_posts

__all__ = ["mask_contacts", "pseudonymise", "rekey_posts"]
