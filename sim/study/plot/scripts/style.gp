set datafile separator tab

# Okabe and Ito's palette ("Color Universal Design", 2008), with grey for its yellow.
array colour = ['#0072B2', '#E69F00', '#009E73', '#D55E00', '#56B4E9', '#CC79A7', '#000000', '#999999']
do for [i=1:8] { set linetype i linecolor rgb colour[i] }
set linetype cycle 8

# Policies often coincide, so the marks are hollow. They repeat at another pace than the colours.
array hollow = [6, 4, 8, 12, 10, 1, 2]
mark(i) = hollow[(i - 1) % 7 + 1]

set border 3
set tics nomirror out scale 0.5
set key at screen 0.5, screen 0.99 top center vertical Left reverse samplen 1.5
set style fill solid noborder
