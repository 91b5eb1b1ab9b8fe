set xlabel x_title
set ylabel y_title
set yrange [0 : 1e-9 < *]
set grid
if (logarithmic) { set logscale x 2; set autoscale xfix }

plot for [i=1:|policy|] data index i - 1 using 2:3:4:5 with yerrorbars linetype i pointtype -1 notitle, \
     for [i=1:|policy| * joined] data index i - 1 using 2:3 with lines linetype i dashtype i notitle, \
     for [i=1:|policy|] data index i - 1 using 2:3 \
         with points linetype i pointtype mark(i) linewidth 1.5 title policy[i]
