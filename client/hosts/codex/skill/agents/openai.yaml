interface:
  display_name: "refactor"
  short_description: "Restart this task from its base (pi-refactor)"
policy:
  allow_implicit_invocation: false
