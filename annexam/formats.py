"""The names of the output formats. The command line needs them before anything heavy is imported."""

DOCUMENT_FORMATS = ("pdf", "html", "md", "tex", "json")
FEEDBACK_FORMATS = ("none", "html", "md", "pdf")
# What a student can type into the class page.
LOOK_UPS = ("id", "email")
