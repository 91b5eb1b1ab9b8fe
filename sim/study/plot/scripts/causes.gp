set xlabel 'IBPBs (count)'
set yrange [|policy| + 0.6 : (names_above ? 0.2 : 0.4)]
set ytics scale 0
set grid xtics
half = names_above ? 0.2 : 0.35
do for [i=1:|policy| * names_above] { set label i policy[i] at 0, i - 0.47 offset 0.5, 0 }
beside(i) = names_above ? ' ' : policy[int(i)]

plot for [i=1:|cause|] data \
    using (0):1:(column(kind[i] + 1)):(column(kind[i] + 2)):($1 - half):($1 + half):ytic(beside($1)) \
    with boxxyerror linetype kind[i] + 0 title cause[i]
