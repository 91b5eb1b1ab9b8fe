set xlabel x_title
set ylabel 'IBPBs (per second)'
set yrange [0 : 1 < *]
set grid

plot for [i=1:|policy|] data index i - 1 using 1:2 \
    with lines linetype i linewidth 1.4 dashtype i title policy[i]
