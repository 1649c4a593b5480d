"""Pictures, windows and videos. Importing this package does not import pygame; its modules do."""
