set xrange [0 : 1]
set yrange [lanes + 0.5 : 0.5]
set ytics scale 0
lane_if(wanted) = wanted ? $1 : NaN

plot data using (0):(lane_if($4 >= 0)):(along_x($2)):(along_x($3)):($1 - 0.18):($1 + 0.18):4 \
         with boxxyerror linecolor rgb variable, \
     data using (0):(lane_if($5 > 0)):(along_x($2)):(along_x($3)):($1 + 0.23):($1 + 0.33) \
         with boxxyerror linecolor rgb exposed, \
     data using (along_x($2)):(lane_if($4 < 0) - 0.42):(0):(0.21) with vectors nohead linecolor rgb 'black'
