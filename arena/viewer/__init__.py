"""The viewer: games in a window, in a recording or as text.

    views        a game's own `View`, a plain fallback, and `Renderer`
    playlists    playing games into lists of frames
    game_thread  the thread that plays them while a window is open, and the human player
    text         captions and transcripts
    canvas       drawing with pygame, and opening the window
    screen       the layout of one picture: board, side panel and timeline
    loop         the window's event loop
    recording    GIF and MP4 files

Only the last four import pygame, and they are imported only once something is drawn.
"""
