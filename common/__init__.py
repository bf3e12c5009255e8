"""What the apps share for forms, pages, the API and commands. It knows none of them."""
