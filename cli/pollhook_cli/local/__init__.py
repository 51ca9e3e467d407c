"""The stack on this machine: the same template and handlers, on an emulator of AWS."""
