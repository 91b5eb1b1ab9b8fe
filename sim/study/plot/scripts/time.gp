set xrange [0 : 1]
set yrange [strips : 0]
set ytics ('0' 1) scale 0.5
do for [i=1:strips] {
    set ytics add ('0' i, most i - filled)
    set arrow from 0, i to 1, i nohead linecolor rgb '#888888' linewidth 0.6
}

plot data using (0):1:(along_x($3)):(along_x($4)):1:($1 - filled * along_y($5)):2 \
    with boxxyerror linecolor rgb variable
