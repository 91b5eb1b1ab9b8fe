set grid linetype 1 linecolor rgb '#EEEEEE'

dash(i) = i == 1 ? 1 : 2 + i % 2

# A later line is thinner, so that one of the same values shows on either side of it.
plot for [i=1:lines] data index i - 1 using (along_x($1)):(along_y($2)):5 \
         with lines linewidth 1 + 2.0 * (lines - i) / lines dashtype dash(i) linecolor rgb variable, \
     data using (along_x($1) - $7 / width):(along_y($3)):(0):(along_y($4) - along_y($3)):5 with vectors nohead linecolor rgb variable, \
     data using (along_x($1)):(along_y($2)):($6 / width):5 \
         with circles fillstyle empty border linewidth 1.5 linecolor rgb variable
