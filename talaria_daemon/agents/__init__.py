"""What Talaria knows about each coding agent: its settings files and its transcripts."""
