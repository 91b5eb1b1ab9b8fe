set xrange [0 : 1.01]
set yrange [height : 0]
unset ytics
set border 1
half = 0.38 * pitch
pale(colour) = int(colour) + (0xA0 << 24)

# Each bar has its own piece of the lines at zero and at the reference, so that they cross no heading.
plot data using (0):($1 - pitch / 2):(0):(pitch) with vectors nohead linecolor rgb 'black', \
     data using (0):1:(0):(along_x($4)):($1 - half):($1 + half):(pale($2)) with boxxyerror linecolor rgb variable, \
     data using (0):1:(0):(along_x($3)):($1 - half):($1 + half):2 with boxxyerror linecolor rgb variable, \
     data using (along_x(reference)):($1 - pitch / 2):(0):(pitch) with vectors nohead linecolor rgb '#888888' linewidth 0.6, \
     data using (along_x($5)):1:(along_x($6) - along_x($5)):(0) with vectors nohead linecolor rgb 'black', \
     for [end=5:6] data using (along_x(column(end))):($1 - 0.6 * half):(0):(1.2 * half) with vectors nohead linecolor rgb 'black'
