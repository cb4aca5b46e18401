"""What every part uses: errors, atomic files, progress bars and config options."""
